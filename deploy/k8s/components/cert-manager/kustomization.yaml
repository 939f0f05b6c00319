# cert-manager makes and renews production's three certificates.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - authorities.yaml
  - grpc.yaml
  - nats.yaml
  - public.yaml

# A route to the gateway from a Gateway of your own, which ends TLS.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - route.yaml

patches:
  # Some implementations pass WebSockets on only to a port that says so.
  - patch: |
      apiVersion: v1
      kind: Service
      metadata: {name: cardhall-gateway}
      spec:
        ports:
          - {port: 7403, appProtocol: kubernetes.io/ws}

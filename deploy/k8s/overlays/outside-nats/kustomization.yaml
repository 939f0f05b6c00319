# Production, with a NATS that you already run. It needs the users in base/nats-users.conf.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: cardhall

resources:
  - ../production
  - egress.yaml

configMapGenerator:
  - name: cardhall-settings
    behavior: merge
    literals:
      - CARDHALL_NATS_URL=tls://nats-0.example:4222,tls://nats-1.example:4222,tls://nats-2.example:4222

patches:
  - target: {name: "cardhall-nats(-config)?"}
    patch: |
      $patch: delete
      apiVersion: v1
      kind: Any
      metadata: {name: any}

# Every value that ends in .example is yours to replace. docs/kubernetes.md says how to make the
# Secrets that this refers to.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: cardhall

resources:
  - ../../base
  - egress.yaml

images:
  - {name: cardhall, newName: registry.example/cardhall, newTag: 0.2.0}

configMapGenerator:
  - name: cardhall-settings
    behavior: merge
    literals:
      - CARDHALL_GUESTS=false
      - CARDHALL_ISSUER=https://id.example
      - CARDHALL_ISSUER_AUDIENCE=cardhall
      - CARDHALL_ISSUER_JWKS_URL=https://id.example/.well-known/jwks.json
      - CARDHALL_WEBSOCKET_ADDRESS_HEADER=X-Forwarded-For
      - CARDHALL_NATS_URL=tls://cardhall-nats-0.cardhall-nats:4222,tls://cardhall-nats-1.cardhall-nats:4222,tls://cardhall-nats-2.cardhall-nats:4222
      - CARDHALL_LOG_REPLICAS=3
      - CARDHALL_TLS_CA_FILE=/etc/cardhall/trust/grpc.crt
      - CARDHALL_NATS_CA_FILE=/etc/cardhall/trust/nats.crt
  - name: cardhall-nats-config
    behavior: merge
    files: [nats.conf]

patches:
  - path: ingress.yaml
  - path: nats.yaml
  - path: trust.yaml
    target: {kind: Deployment}
  - path: grpc-certificate.yaml
    target: {kind: Deployment, name: cardhall-(lobby|table|scoring)}
  - path: database-trust.yaml
    target: {kind: Deployment, name: cardhall-(lobby|scoring|staff)}
  - path: migration-trust.yaml
  - target: {kind: StatefulSet, name: cardhall-nats}
    patch: |
      - op: replace
        path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage
        value: 500Gi

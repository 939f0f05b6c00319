# A whole hall for a laptop's cluster. Its keys are public: never let strangers reach it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

namespace: cardhall-dev

resources:
  - ../../base
  - postgres.yaml

images:
  - {name: cardhall, newTag: dev}

replicas:
  - {name: cardhall-lobby, count: 1}
  - {name: cardhall-table, count: 2}
  - {name: cardhall-scoring, count: 1}
  - {name: cardhall-gateway, count: 1}

configMapGenerator:
  - name: cardhall-settings
    behavior: merge
    literals:
      - CARDHALL_GUESTS=true
      - CARDHALL_GUEST_CHIPS=10000
  - name: cardhall-pools
    files: [pools.toml]
    options: {disableNameSuffixHash: true}  # The lobby follows the file, so it needs no rollout.

secretGenerator:
  - name: cardhall-token-keys
    literals: ["keys=dev:cHVibGljLnRva2VuLmtleSwuZm9yLmRldi5vbmx5Li4="]
  - name: cardhall-seal-keys
    literals: ["keys=dev:cHVibGljLnNlYWwua2V5LC5mb3IuZGV2Lm9ubHkuLi4="]
  - name: cardhall-nats-token
    literals: [token=dev-only]
  - name: cardhall-database
    literals:
      - password=dev-only
      - url=postgresql://cardhall:dev-only@cardhall-postgres:5432/cardhall

patches:
  - path: pools.yaml
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: any}
  - target: {kind: Deployment|StatefulSet}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/resources/requests
        value: {cpu: 50m, memory: 128Mi}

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
  - name: cardhall-staff
    literals: ["keys=dev:cHVibGljLnRva2VuLmtleSwuZm9yLmRldi5vbmx5Li4="]
  - name: cardhall-seal-keys
    literals: ["keys=dev:cHVibGljLnNlYWwua2V5LC5mb3IuZGV2Lm9ubHkuLi4="]
  - name: cardhall-nats
    literals: [shared-token=]
  - name: cardhall-database
    literals:
      - password=dev-only
      - url=postgresql://cardhall:dev-only@cardhall-postgres:5432/cardhall
  # Each service's keys are what `cardhall admin service-keys` derives from the staff's.
  - name: cardhall-gateway
    literals:
      - service-keys=dev:TcialLU/OY9Z5318XmvSaGnQ5DZwULCHB/t7YzsaaDAD8yGNOlaop0a5ISeEmxWO0ia5NeIKrztdm3KoNFDE9bsDN+apUY4DHuIzbIGFEmna8TsufY9TwuwMVkJiP8U8/bQDjQ5yuQcEUgYJBgNjgNNzG9OEE3R7fnYQ7F9gObHR5d0DaDCUKmcofUEZzzpunODQ2RALRVn/ttwN0gc12E5ILUcDDYX0GW4KEeMNqbIeVYywUu+rQepxUSll8bKUlZXlNHA=
  - name: cardhall-lobby
    literals:
      - service-keys=dev:MubSA7vPLvkaraYE7HMXEwy5G4tHMyV8LzIPQfRrplED8yGNOlaop0a5ISeEmxWO0ia5NeIKrztdm3KoNFDE9bsDN+apUY4DHuIzbIGFEmna8TsufY9TwuwMVkJiP8U8/bQDjQ5yuQcEUgYJBgNjgNNzG9OEE3R7fnYQ7F9gObHR5d0DaDCUKmcofUEZzzpunODQ2RALRVn/ttwN0gc12E5ILUcDDYX0GW4KEeMNqbIeVYywUu+rQepxUSll8bKUlZXlNHA=
      - database-url=postgresql://cardhall_lobby:dev-only-lobby@cardhall-postgres:5432/cardhall
  - name: cardhall-table
    literals:
      - service-keys=dev:mvRT+AceMdcO1TaBNizLlvuyW1eWbR0b8LiHJsDPKYsD8yGNOlaop0a5ISeEmxWO0ia5NeIKrztdm3KoNFDE9bsDN+apUY4DHuIzbIGFEmna8TsufY9TwuwMVkJiP8U8/bQDjQ5yuQcEUgYJBgNjgNNzG9OEE3R7fnYQ7F9gObHR5d0DaDCUKmcofUEZzzpunODQ2RALRVn/ttwN0gc12E5ILUcDDYX0GW4KEeMNqbIeVYywUu+rQepxUSll8bKUlZXlNHA=
      - nats-password=dev-only-table
  - name: cardhall-scoring
    literals:
      - service-keys=dev:BGIUy+G/jtGWXKEvNM/1aDAffNYZNzfI0h5iC7eF2S4D8yGNOlaop0a5ISeEmxWO0ia5NeIKrztdm3KoNFDE9bsDN+apUY4DHuIzbIGFEmna8TsufY9TwuwMVkJiP8U8/bQDjQ5yuQcEUgYJBgNjgNNzG9OEE3R7fnYQ7F9gObHR5d0DaDCUKmcofUEZzzpunODQ2RALRVn/ttwN0gc12E5ILUcDDYX0GW4KEeMNqbIeVYywUu+rQepxUSll8bKUlZXlNHA=
      - nats-password=dev-only-scoring
      - database-url=postgresql://cardhall_scoring:dev-only-scoring@cardhall-postgres:5432/cardhall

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

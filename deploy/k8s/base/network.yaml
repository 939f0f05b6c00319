# Nothing enters or leaves a pod but DNS and what the policies below allow. Calls within the
# namespace are decided at the pod that is called.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-default
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector: {}
    # To any address, because a node's own DNS cache is no pod that a selector could name.
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
---
# From any address, because a cloud's load balancer is no pod either.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7403}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-grpc
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [lobby, table, scoring]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: cardhall}
        - podSelector:
            matchLabels: {app.kubernetes.io/component: staff}
        # Your own backends and bots, in any namespace.
        - namespaceSelector: {}
          podSelector:
            matchLabels: {cardhall-client: "true"}
      ports: [{port: 7400}, {port: 7401}, {port: 7402}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-metrics
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: cardhall}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9100}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-nats
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: nats}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [table, scoring]}
      ports: [{port: 4222}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: nats}
      ports: [{port: 6222}]

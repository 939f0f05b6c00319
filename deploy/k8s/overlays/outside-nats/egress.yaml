# Give it a `to` once you know the address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-outside-nats
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [table, scoring]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 4222}]

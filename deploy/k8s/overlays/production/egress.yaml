# Ways out of the namespace. Give each a `to` once you know the address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-database
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [lobby, scoring, staff]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-issuer
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: cardhall}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]

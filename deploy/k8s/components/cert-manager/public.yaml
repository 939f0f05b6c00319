# The Ingress's certificate, from an issuer of your own that browsers trust.
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: cardhall-ingress
spec:
  secretName: cardhall-ingress-tls
  dnsNames: [cards.example]
  issuerRef: {kind: ClusterIssuer, name: issuer.example}
---
# An HTTP-01 challenge is answered by a pod in this namespace, which nothing could otherwise reach.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cardhall-acme-solver
spec:
  podSelector:
    matchLabels: {acme.cert-manager.io/http01-solver: "true"}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8089}]

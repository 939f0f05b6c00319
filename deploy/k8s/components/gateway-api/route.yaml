apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: cardhall
spec:
  # Name your Gateway, its namespace and its HTTPS listener, which must allow routes from here.
  parentRefs:
    - {name: gateway.example, namespace: gateways, sectionName: https}
  hostnames: [cards.example]
  rules:
    - backendRefs:
        - {name: cardhall-gateway, port: 7403}

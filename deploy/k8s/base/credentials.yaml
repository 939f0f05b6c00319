# Every secret that a service gets. `cardhall admin secrets` makes them.
#
# cardhall-token-keys exists only in a hall that was upgraded from 0.1.0, until its tokens of that
# release have expired. A gateway never gets it.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-gateway}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          env:
            - name: CARDHALL_SERVICE_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-gateway, key: service-keys}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-lobby}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          env:
            - name: CARDHALL_SERVICE_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-lobby, key: service-keys}
            - name: CARDHALL_TOKEN_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-token-keys, key: keys, optional: true}
            - name: CARDHALL_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-lobby, key: database-url}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-table}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          env:
            - name: CARDHALL_SERVICE_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-table, key: service-keys}
            - name: CARDHALL_TOKEN_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-token-keys, key: keys, optional: true}
            - name: CARDHALL_SEAL_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-seal-keys, key: keys}
            - {name: CARDHALL_NATS_USER, value: cardhall-table}
            - name: CARDHALL_NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: cardhall-table, key: nats-password}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-scoring}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          env:
            - name: CARDHALL_SERVICE_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-scoring, key: service-keys}
            - name: CARDHALL_TOKEN_KEYS
              valueFrom:
                secretKeyRef: {name: cardhall-token-keys, key: keys, optional: true}
            - {name: CARDHALL_NATS_USER, value: cardhall-scoring}
            - name: CARDHALL_NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: cardhall-scoring, key: nats-password}
            - name: CARDHALL_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: cardhall-scoring, key: database-url}

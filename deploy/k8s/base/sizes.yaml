# Every server's requests and limits. docs/kubernetes.md has the arithmetic.
# A service is one event loop, so a limit of two cores never throttles it.
---
# 5,000 tables on one core, at 16 kB each over 80 MB. The limit leaves room to adopt the tables of
# servers that fail, beyond CARDHALL_MAX_TABLES.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-table}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          resources:
            requests: {cpu: 1, memory: 320Mi}
            limits: {cpu: 2, memory: 1Gi}
---
# A socket costs 9 kB, or under 70 kB when compressed, as JSON ones are. The request is for 10,000
# of those, and the limit for CARDHALL_WEBSOCKET_MAX_SOCKETS.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-gateway}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          resources:
            requests: {cpu: 1, memory: 1Gi}
            limits: {cpu: 2, memory: 2Gi}
---
# It replays every move that the table servers make.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-scoring}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          resources:
            requests: {cpu: 1, memory: 256Mi}
            limits: {cpu: 2, memory: 1Gi}
---
# Its tickets are in SQL.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cardhall-lobby}
spec:
  template:
    spec:
      containers:
        - name: cardhall
          resources:
            requests: {cpu: 500m, memory: 192Mi}
            limits: {cpu: 2, memory: 512Mi}
---
# Reading partitions for an adoption takes the most memory.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cardhall-nats}
spec:
  template:
    spec:
      containers:
        - name: nats
          resources:
            requests: {cpu: 1, memory: 1Gi}
            limits: {cpu: 4, memory: 4Gi}

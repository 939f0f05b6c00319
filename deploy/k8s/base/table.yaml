apiVersion: apps/v1
kind: Deployment
metadata:
  name: cardhall-table
spec:
  # Lets a new server take up its share before an old one starts to hand over.
  minReadySeconds: 15
  selector:
    matchLabels: {app.kubernetes.io/component: table}
  template:
    metadata:
      labels: {app.kubernetes.io/component: table}
    spec:
      # The pause before the signal, up to 60 s of handing tables over in waves, and the way out.
      terminationGracePeriodSeconds: 90
      containers:
        - name: cardhall
          args: [serve, table]
          env:
            - {name: CARDHALL_LISTEN, value: "0.0.0.0:7401"}
            # Gateways and other table servers dial a table's owner, not the Service.
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - {name: CARDHALL_ADVERTISE, value: "$(POD_IP):7401"}
          ports:
            - {name: grpc, containerPort: 7401}
---
apiVersion: v1
kind: Service
metadata:
  name: cardhall-table
spec:
  selector: {app.kubernetes.io/component: table}
  ports:
    - {name: grpc, port: 7401, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: cardhall-table
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: table}

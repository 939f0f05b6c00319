# What database-trust.yaml does, for the container that migrates.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cardhall-staff
spec:
  template:
    spec:
      initContainers:
        - name: migrate
          env:
            - {name: PGSSLROOTCERT, value: /etc/cardhall/database/ca.crt}
          volumeMounts:
            - {name: database, mountPath: /etc/cardhall/database, readOnly: true}

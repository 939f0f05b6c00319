# The authority that certifies PostgreSQL, for a URL that ends in ?sslmode=verify-full.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      containers:
        - name: cardhall
          env:
            - {name: PGSSLROOTCERT, value: /etc/cardhall/database/ca.crt}
          volumeMounts:
            - {name: database, mountPath: /etc/cardhall/database, readOnly: true}
      volumes:
        - name: database
          secret:
            secretName: cardhall-database
            items: [{key: ca.crt, path: ca.crt}]

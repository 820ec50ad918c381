apiVersion: v1
kind: Service
metadata:
  name: belay-webhook
  namespace: belay-system
spec:
  selector:
    app.kubernetes.io/name: belay-operator
  ports:
    - {name: https, port: 443, targetPort: 9443}

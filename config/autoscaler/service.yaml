apiVersion: v1
kind: Service
metadata:
  name: belay-oke
  namespace: belay-system
spec:
  selector: {app.kubernetes.io/name: belay-operator, app.kubernetes.io/component: oke}
  ports:
    - {name: grpc, port: 8086}

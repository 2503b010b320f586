apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: inference}}
  template:
    metadata: {labels: {app.kubernetes.io/name: inference}}
    spec:
      containers:
        - name: process
          image: folkmoot-inference
          command: [folkmoot, serve, inference]
          env: [{name: FOLKMOOT_INFERENCE_PORT, value: "8000"}]
          volumeMounts:
            - {name: keys, mountPath: /state/keys/inference}
      volumes:
        - {name: keys, secret: {secretName: keys.inference}}
---
apiVersion: v1
kind: Service
metadata: {name: inference}
spec:
  selector: {app.kubernetes.io/name: inference}
  ports: [{name: http, port: 8000}]

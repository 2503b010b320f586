# It needs no volume, as its facts are in NATS. Only one may run, since it numbers their versions.
apiVersion: apps/v1
kind: Deployment
metadata: {name: memory}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: memory}}
  template:
    metadata: {labels: {app.kubernetes.io/name: memory}}
    spec:
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, memory]
          volumeMounts:
            - {name: keys, mountPath: /state/keys/memory}
      volumes:
        - {name: keys, secret: {secretName: keys.memory}}

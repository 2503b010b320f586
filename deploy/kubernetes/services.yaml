# The Secret keys.A.B holds the files of the state folder's keys/A/B.
apiVersion: apps/v1
kind: Deployment
metadata: {name: coordinator}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: coordinator}}
  template:
    metadata: {labels: {app.kubernetes.io/name: coordinator}}
    spec:
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, coordinator]
          volumeMounts:
            - {name: keys, mountPath: /state/keys/coordinator}
      volumes:
        - {name: keys, secret: {secretName: keys.coordinator}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: negotiator}
spec:
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: negotiator}}
  template:
    metadata: {labels: {app.kubernetes.io/name: negotiator}}
    spec:
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, negotiator]
          volumeMounts:
            - {name: keys, mountPath: /state/keys/negotiator}
      volumes:
        - {name: keys, secret: {secretName: keys.negotiator}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: monitor}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: monitor}}
  template:
    metadata: {labels: {app.kubernetes.io/name: monitor}}
    spec:
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, monitor]
          volumeMounts:
            - {name: keys, mountPath: /state/keys/monitor}
      volumes:
        - {name: keys, secret: {secretName: keys.monitor}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: registrar}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: registrar}}
  template:
    metadata: {labels: {app.kubernetes.io/name: registrar}}
    spec:
      # A new agent changes the registrar's Secret, and so this runs again.
      initContainers:
        - name: streams
          image: folkmoot
          command: [folkmoot, provision, streams]
          env:
            - {name: FOLKMOOT_NATS_URL, value: "nats://nats:4222"}
            - {name: FOLKMOOT_NATS_REPLICAS, value: "3"}
          envFrom: [{secretRef: {name: settings, optional: true}}]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: keys, mountPath: /state/keys/registrar}
            - {name: admin, mountPath: /state/keys/_admin}
            - {name: outsiders, mountPath: /state/keys/gateway/nats}
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, registrar]
          volumeMounts:
            - {name: keys, mountPath: /state/keys/registrar}
      volumes:
        - {name: keys, secret: {secretName: keys.registrar}}
        - {name: admin, secret: {secretName: admin}}
        - {name: outsiders, secret: {secretName: keys.gateway.nats, optional: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: auditor}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: auditor}}
  template:
    metadata: {labels: {app.kubernetes.io/name: auditor}}
    spec:
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, auditor]
          env:
            - {name: FOLKMOOT_ARCHIVE, valueFrom: {secretKeyRef: {name: archive, key: auditor}}}
          volumeMounts:
            - {name: keys, mountPath: /state/keys/auditor}
      volumes:
        - {name: keys, secret: {secretName: keys.auditor}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app.kubernetes.io/name: gateway}}
  template:
    metadata: {labels: {app.kubernetes.io/name: gateway}}
    spec:
      containers:
        - name: process
          image: folkmoot
          command: [folkmoot, serve, gateway]
          env:
            - {name: FOLKMOOT_ARCHIVE, valueFrom: {secretKeyRef: {name: archive, key: reader}}}
            - {name: FOLKMOOT_HTTP_PORT, value: "8080"}
            - {name: FOLKMOOT_GRPC_PORT, value: "50051"}
          volumeMounts:
            - {name: keys, mountPath: /state/keys/gateway}
            - {name: tokens, mountPath: /state/keys/gateway/tokens}
            - {name: outsiders, mountPath: /state/keys/gateway/nats}
      volumes:
        - {name: keys, secret: {secretName: keys.gateway}}
        - {name: tokens, secret: {secretName: keys.gateway.tokens, optional: true}}
        - {name: outsiders, secret: {secretName: keys.gateway.nats, optional: true}}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: http, port: 8080}
    - {name: grpc, port: 50051}

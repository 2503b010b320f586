# What every service's and agent's Deployment has in common.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: process
          env:
            - {name: FOLKMOOT_NATS_URL, value: "nats://nats:4222"}
            - {name: FOLKMOOT_NATS_REPLICAS, value: "3"}
            - {name: FOLKMOOT_INFERENCE_URL, value: "http://inference:8000/v1"}
            - {name: FOLKMOOT_LOG_FORMAT, value: json}
          envFrom: [{secretRef: {name: settings, optional: true}}]
          ports: [{name: health, containerPort: 9464}]
          readinessProbe: {httpGet: {path: /readyz, port: health}, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /livez, port: health}, timeoutSeconds: 3, failureThreshold: 6}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: cache, emptyDir: {}}

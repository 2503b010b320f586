# vLLM on one GPU, at http://vllm:8000/v1. Apply it by itself: kubectl apply -f vllm.yaml
apiVersion: apps/v1
kind: Deployment
metadata: {name: vllm}
spec:
  strategy: {type: Recreate}  # The old one holds the GPU.
  progressDeadlineSeconds: 1800
  selector: {matchLabels: {app.kubernetes.io/name: vllm}}
  template:
    metadata: {labels: {app.kubernetes.io/name: vllm}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # Or its own Service would set VLLM_PORT, which vLLM reads.
      securityContext:
        runAsNonRoot: true
        runAsUser: 2000
        runAsGroup: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.29.0
          args: [$(MODEL_NAME), --max-model-len, "8192", --enable-prompt-tokens-details]
          env:
            - name: MODEL_NAME
              valueFrom: {secretKeyRef: {name: settings, key: MODEL_NAME}}
            - name: VLLM_API_KEY
              valueFrom: {secretKeyRef: {name: settings, key: MODEL_API_KEY}}
          readinessProbe: {httpGet: {path: /health, port: 8000}}
          resources:
            limits: {nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: shm, mountPath: /dev/shm}]
      volumes: [{name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}]
---
apiVersion: v1
kind: Service
metadata: {name: vllm}
spec:
  selector: {app.kubernetes.io/name: vllm}
  ports: [{name: http, port: 8000}]

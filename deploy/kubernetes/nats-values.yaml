# For NATS's own chart, as the release `nats`:
#
#   helm install nats nats --repo https://nats-io.github.io/k8s/helm/charts --version 2.14.2 \
#       --values nats-values.yaml
#
# The chart sorts keys, and nats-server keeps the last value of each. So the resolver's folder
# here replaces the one in access.conf, and routes.conf replaces routes that have no password.
config:
  merge:
    00$include: ../nats-access/access.conf
  resolver:
    enabled: true
    merge: {type: full, interval: 2s}
  cluster:
    enabled: true
    replicas: 3
    merge:
      zz$include: ../nats-access/routes.conf
  jetstream:
    enabled: true
    fileStore: {pvc: {size: 20Gi}}
    merge: {sync_interval: always}

container:
  image: {tag: 2.11.17-alpine}
  merge:
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
  patch:
    - {op: add, path: /volumeMounts/-, value: {name: access, mountPath: /etc/nats-access}}

podTemplate:
  configChecksumAnnotation: true
  topologySpreadConstraints:
    kubernetes.io/hostname: {maxSkew: 1, whenUnsatisfiable: DoNotSchedule}
  merge:
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
  patch:
    - {op: add, path: /spec/volumes/-, value: {name: access, secret: {secretName: nats-access}}}

# Accounts change through the registrar, so there is nothing to reload.
reloader: {enabled: false}
natsBox: {enabled: false}

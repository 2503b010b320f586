# The platform. `folkmoot deploy kubernetes` writes the overlay that adds a project's agents, keys
# and image, and the bus comes from NATS's own chart with nats-values.yaml. See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [services.yaml]
patches:
  - path: process.yaml
    target: {kind: Deployment}

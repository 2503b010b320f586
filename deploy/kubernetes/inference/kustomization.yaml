# For a project with a `local` model.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [inference.yaml]

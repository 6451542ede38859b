# A freeze that only the group on-call can get a hotfix past.
apiVersion: towpath.dev/v1alpha1
kind: ReleasePolicy
metadata:
  name: incident
spec:
  freeze:
    reason: An incident is open
  overrides:
    groups: [on-call]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: overriders
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'towpath:overrider' }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: on-call }

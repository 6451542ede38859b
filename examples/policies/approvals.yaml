# Two people of the group sre must approve before a release goes past 25%.
apiVersion: towpath.dev/v1alpha1
kind: ReleasePolicy
metadata:
  name: four-eyes
spec:
  approvals:
    - count: 2
      groups: [sre]
      beyondPercent: 25
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: approvers
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'towpath:approver' }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: sre }

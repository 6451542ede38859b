# For a cluster with no holding webhook: refuses a new template for a managed StatefulSet unless every pod is held back.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hold-batch-workloads
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - { key: rollout.kusionstack.io/workload, operator: Exists }
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [statefulsets]
        operations: [UPDATE]
  validations:
    - expression: >-
        object.spec.template == oldObject.spec.template ||
        object.spec.updateStrategy.type != 'RollingUpdate' ||
        object.spec.updateStrategy.?rollingUpdate.?partition.orValue(0) >= object.spec.replicas
      message: >-
        this template would reach pods ahead of their batch: wait for the run to end, or set
        spec.updateStrategy.rollingUpdate.partition to spec.replicas in the same write
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hold-batch-workloads
spec:
  policyName: hold-batch-workloads
  validationActions: [Deny]

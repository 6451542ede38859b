# Gives Towpath a share of the API server of its own, so that it and people at kubectl cannot crowd each other out.
# The groups are those of a stack with no scope and the default controllers: towpath install --print shows yours.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata:
  name: towpath
spec:
  type: Limited
  limited:
    # As many as global-default has, which Towpath would otherwise share.
    nominalConcurrencyShares: 20
    lendablePercent: 75
    limitResponse:
      type: Queue
      queuing: { queues: 64, handSize: 8, queueLengthLimit: 50 }
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: towpath
spec:
  priorityLevelConfiguration:
    name: towpath
  matchingPrecedence: 8000
  # Each function is a user, so a busy one does not hold up the others.
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - { kind: Group, group: { name: 'towpath:watcher' } }
        - { kind: Group, group: { name: 'towpath:resync' } }
        - { kind: Group, group: { name: 'towpath:notifier' } }
        - { kind: Group, group: { name: 'towpath:rollout' } }
        - { kind: Group, group: { name: 'towpath:experiment' } }
        - { kind: Group, group: { name: 'towpath:analysis' } }
        - { kind: Group, group: { name: 'towpath:service' } }
      resourceRules:
        - verbs: ['*']
          apiGroups: ['*']
          resources: ['*']
          namespaces: ['*']
          clusterScope: true

# A StatefulSet released in three batches: one pod, then, after a pause, 60%, then the rest, two pods at a time.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  replicas: 5
  serviceName: ledger
  selector:
    matchLabels: { app: ledger }
  template:
    metadata:
      labels: { app: ledger }
    spec:
      containers:
        - name: ledger
          image: ledger:v1
---
apiVersion: rollout.kusionstack.io/v1alpha1
kind: RolloutStrategy
metadata:
  name: ledger
batch:
  batches:
    - replicas: 1
    - replicas: 60%
      breakpoint: true
    - replicas: 100%
      replicaSlidingWindow: 2
---
apiVersion: rollout.kusionstack.io/v1alpha1
kind: Rollout
metadata:
  name: ledger
spec:
  strategyRef: ledger
  workloadRef:
    apiVersion: apps/v1
    kind: StatefulSet
    match:
      names:
        - name: ledger

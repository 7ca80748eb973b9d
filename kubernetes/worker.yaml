# A worker has no port to probe. Leases bring back the work of one that hangs or dies.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lossgap-worker
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: lossgap, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: lossgap, app.kubernetes.io/component: worker}
    spec:
      terminationGracePeriodSeconds: 120  # running tasks end first; any cut off runs again
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: lossgap:latest  # as you pushed it
          args: [worker]
          envFrom:
            - secretRef: {name: lossgap}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 6Gi}  # a slot for each processor
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 8Gi}

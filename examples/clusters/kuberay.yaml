# A sweep on a Ray cluster that KubeRay 1.6 or later creates, grows and deletes:
#   kubectl apply -f examples/clusters/kuberay.yaml
# YOUR_IMAGE holds facesweep with its `cluster` extra, bash and wget. The claim `work` holds the spec and the data.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  entrypoint: facesweep run /data/spec.toml --dir /data/runs
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0" # the image's. KubeRay needs it to make the token, without which Ray does not start.
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head runs the driver, and no trials
      template:
        spec:
          containers:
            - name: head
              image: YOUR_IMAGE
              resources:
                limits: { cpu: "2", memory: 8Gi }
              volumeMounts:
                - { name: work, mountPath: /data }
          volumes:
            - name: work
              persistentVolumeClaim: { claimName: work }
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: YOUR_IMAGE
                resources:
                  limits: { cpu: "8", memory: 16Gi }

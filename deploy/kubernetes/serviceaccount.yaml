# For an overlay to annotate with the role that may use the bucket.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: symbolserver
automountServiceAccountToken: false

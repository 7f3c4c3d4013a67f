# Written by make generate, from the drivers' profiles.
uncontended: '(?i)nfs|efs|smb|cifs|cephfs|gluster|file|fuse|blob|s3|juice|hostpath|local|(?i)local-path|hostpath|topolvm|^kubernetes\.io/no-provisioner$|^zfs\.csi\.openebs\.io$'

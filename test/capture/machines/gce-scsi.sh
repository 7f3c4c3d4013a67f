# Google Compute Engine, SCSI. qemu's virtio-scsi disks carry Google's vendor, product and device names.
# Not made: the google-NAME links, whose rules Debian does not ship.

hardware() {
	controller 03 virtio-scsi-pci
	target=0
	for name in persistent-disk-0 data-2 data pvc-5d24c1a7-93be-4f60-8a15-7c0e2b9d4f31 shared_regional; do
		target=$((target + 1))
		scsi_disk "gce$target" $target 0 "vendor=Google,product=PersistentDisk,ver=1,device_id=$name"
	done
	scsi_disk gce6 6 0 vendor=Google,product=EphemeralDisk,ver=1,device_id=local-ssd-0
}

assemble() {
	plug 03 1:0 2:0 3:0 4:0 5:0 6:0
	partition /dev/sdc 0x6ce00001
}

check() {
	finds verified /dev/sdc pd.csi.storage.gke.io projects/p/zones/z/disks/data
	finds verified /dev/sde pd.csi.storage.gke.io projects/p/regions/r/disks/shared
	finds absent "" pd.csi.storage.gke.io projects/p/zones/z/disks/shared
}

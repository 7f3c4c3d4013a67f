# Azure, SCSI. qemu's virtio-scsi disks carry Microsoft's vendor, product and LUNs: the OS and
# temporary disks on one controller, data disks on another.
# Not made: Hyper-V's bus, so no controller has a device_id and there are no /dev/disk/azure links.

hardware() {
	disk="vendor=Msft,product=Virtual Disk,ver=1.0"
	controller 04 virtio-scsi-pci
	scsi_disk azure-os 0 0 "$disk,wwn=0x6002248000000001"
	scsi_disk azure-temporary 0 1 "$disk,wwn=0x6002248000000002"
	controller 05 virtio-scsi-pci
	scsi_disk azure0 0 0 "$disk,wwn=0x6002248000000003"
	scsi_disk azure3 0 3 "$disk,wwn=0x6002248000000004"
	scsi_disk azure10 0 10 "$disk,wwn=0x6002248000000005"
}

assemble() {
	plug 04 0:0 0:1
	plug 05 0:0 0:3 0:10
}

check() {
	disk=/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d
	# Nothing here tells the OS and temporary disks from data disks.
	finds unknown "" disk.csi.azure.com $disk LUN=0
	finds unknown "" disk.csi.azure.com $disk LUN=1
}

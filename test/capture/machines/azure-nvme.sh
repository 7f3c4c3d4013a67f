# Azure, NVMe. The kernel's NVMe target carries Microsoft's models and namespace ids, over TCP in place of PCI.
# Not made: the /dev/disk/azure links, whose rules Debian does not ship.

assemble() {
	start_nvme N
	nvme_controller 0 "MSFT NVMe Accelerator v1.0" SN_00000 1 2 5
	nvme_controller 1 "Microsoft NVMe Direct Disk" 7a1c0d5e9b3f00000001 1
	nvme_controller 2 "Microsoft NVMe Direct Disk v2" 7a1c0d5e9b3f00000002 3
}

check() {
	disk=/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d
	finds slot /dev/nvme0n3 disk.csi.azure.com $disk LUN=3
	finds absent "" disk.csi.azure.com $disk LUN=1
	ask --driver disk.csi.azure.com --handle $disk --context LUN=
	judge 2 "an error about the LUN" grep LUN /run/complaint
}

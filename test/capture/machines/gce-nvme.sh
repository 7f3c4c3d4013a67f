# Google Compute Engine, NVMe. The kernel's NVMe target carries Google's model, over TCP in place of PCI.
# Not made: the disk's name inside Identify Namespace, and so the google-NAME links. No disk here can be named.

assemble() {
	start_nvme N
	nvme_controller 0 nvme_card-pd nvme_card-pd 1 2
}

check() {
	finds unknown "" pd.csi.storage.gke.io projects/p/zones/z/disks/data

	# Cut off from its target, the controller answers no command.
	ip link set lo down
	finds unknown "" pd.csi.storage.gke.io projects/p/zones/z/disks/data
	judge 1 "word that a disk did not answer" grep 'not answer' /run/answer
	ip link set lo up
}

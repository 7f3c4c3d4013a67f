# Google Compute Engine, NVMe. The kernel's NVMe target carries Google's model, over TCP in place of PCI.
# A disk's name is in Identify Namespace, where test/capture/gcenames writes it. No file shows it, so no copy can.
# Not made: the google-NAME links, whose rules Debian does not ship.

assemble() {
	start_nvme N
	nvme_port=4421
	gcenames 127.0.0.1:$nvme_port 127.0.0.1:4420 persistent-disk-0 data-2 &
	until netstat -ltn | grep -q ":$nvme_port "; do
		kill -0 $!
		sleep 0.1
	done
	nvme_controller 0 nvme_card-pd nvme_card-pd 1 2 3
}

check() {
	disks=projects/p/zones/z/disks
	finds verified /dev/nvme0n2 pd.csi.storage.gke.io $disks/data-2
	# The last disk gives no name, so it could be any.
	finds unknown "" pd.csi.storage.gke.io $disks/data

	# Cut off from its target, the controller answers no command.
	ip link set lo down
	finds unknown "" pd.csi.storage.gke.io $disks/data-2
	judge 1 "word that a disk did not answer" grep 'not answer' /run/answer
	ip link set lo up
}

# OpenStack Cinder, on the devices that Nova uses: qemu's virtio-blk, which cuts a serial to 20 characters,
# and its virtio-scsi, with the device id whole and cut. Two serials differ only after the cut.

whole=3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c
twin=77777777-1111-4222-8333-00000000000
on_scsi=9c8d7e6f-5a4b-4c3d-a2e1-f0a1b2c3d4e5
on_scsi_cut=b1a2c3d4-e5f6-4a7b-9c8d-1e2f3a4b5c6d

hardware() {
	pci_disk 06 virtio-blk-pci ""
	pci_disk 07 virtio-blk-pci $whole
	pci_disk 08 virtio-blk-pci ${twin}1
	pci_disk 09 virtio-blk-pci ${twin}2
	controller 0a virtio-scsi-pci
	scsi_disk cinder0 0 0 serial=$on_scsi,device_id=$on_scsi
	scsi_disk cinder1 0 1 serial=$on_scsi_cut
}

assemble() {
	for slot in 06 07 08 09; do
		plug $slot
	done
	plug 0a 0:0 0:1
}

check() {
	finds verified /dev/vdb cinder.csi.openstack.org $whole
	finds verified /dev/sdb cinder.csi.openstack.org $on_scsi_cut
	finds ambiguous "" cinder.csi.openstack.org ${twin}1
}

# vSphere. qemu's WWNs have 8 bytes and VMware's 16, so the first two disks come from the kernel's SCSI
# target, with VMware's vendor, product and prefix. Its page 0x83 has more designators than VMware's.
# The third is on qemu's pvscsi and has no identity, as when disk.EnableUUID is off.

hardware() {
	controller 0b pvscsi
	scsi_disk vsphere0 0 0 "vendor=VMware,product=Virtual disk,ver=2.0"
}

assemble() {
	target=/sys/kernel/config/target
	port=$target/loopback/naa.5000c29000000001/tpgt_1
	/sbin/modprobe -a target_core_file tcm_loop
	mkdir -p $port
	echo naa.5000c29000000002 >$port/nexus
	virtual_disk 0 f1a2b3c4d5e6f708192a3b4c5
	virtual_disk 1 f1a2b3c4d5e6f708192a3b4c6
	plug 0b 0:0
}

# virtual_disk LUN DIGITS makes a disk whose WWN is 6000c29 and those digits.
virtual_disk() {
	store=$target/core/fileio_0/disk$1
	mkdir -p "$store" "$port/lun/lun_$1"
	echo "fd_dev_name=/run/vsphere$1,fd_dev_size=67108864" >"$store/control"
	echo 1 >"$store/enable"
	echo VMware >"$store/wwn/vendor_id"
	echo "Virtual disk" >"$store/wwn/product_id"
	echo 0x000c29 >"$store/wwn/company_id"
	echo "$2" >"$store/wwn/vpd_unit_serial"
	ln -s "$store" "$port/lun/lun_$1/disk"
	await "/sys/bus/scsi/devices/*:0:1:$1/block/*/dev"
}

dismantle() {
	rm "$port"/lun/*/disk
	rmdir "$port"/lun/* "$port" "${port%/*}"
}

check() {
	volume=0b9d6a52-1c3e-4f78-9a0b-2c4d6e8f0a1b
	finds verified /dev/sdb csi.vsphere.vmware.com $volume diskUUID=6000c29f1a2b3c4d5e6f708192a3b4c6
	finds unknown "" csi.vsphere.vmware.com $volume diskUUID=6000c29f1a2b3c4d5e6f708192a3b4c7
}

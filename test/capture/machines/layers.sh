# Layers, made by sfdisk, cryptsetup, dmsetup and kpartx: LUKS on a partition, a linear map across two
# disks, and a partitioned multipath map over two controllers. The NVMe disk is qemu's own, on PCI.
# Not made by their own tools: the multipath and LVM maps, which are dmsetup tables named as theirs are.

hardware() {
	google=vendor=Google,product=PersistentDisk,ver=1
	array=vendor=ACME,product=Array,serial=array-7,wwn=0x5001405abcdef012
	controller 0c virtio-scsi-pci
	scsi_disk secret 1 0 $google,device_id=secret
	scsi_disk left 2 0 $google,device_id=left
	scsi_disk right 3 0 $google,device_id=right
	scsi_disk array 4 0 $array
	controller 0d virtio-scsi-pci
	scsi_disk array 0 0 $array
	pci_disk 0e nvme local-0001
}

assemble() {
	start_nvme Y
	plug 0c 1:0 2:0 3:0 4:0
	plug 0d 0:0
	plug 0e
	await /sys/block/nvme0n1

	partition /dev/sda 0x1a700001
	/sbin/modprobe -a ecb xts
	printf 'not a secret' >/run/key
	cryptsetup luksFormat --batch-mode --pbkdf pbkdf2 --pbkdf-force-iterations 1000 \
		--uuid 11111111-2222-4333-8444-555555555555 /dev/sda2 /run/key
	cryptsetup open --key-file /run/key /dev/sda2 vault

	printf '0 65536 linear /dev/sdb 0\n65536 65536 linear /dev/sdc 0\n' |
		dmsetup create pool-wide --uuid LVM-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef

	dmsetup create mpatha --uuid mpath-35001405abcdef012 \
		--table '0 131072 multipath 0 0 1 1 round-robin 0 2 1 /dev/sdd 1 /dev/sde 1'
	echo 'label-id: 0x1a700002
,' | sfdisk --quiet --no-reread --no-tell-kernel /dev/mapper/mpatha
	kpartx -a -s -p -part /dev/mapper/mpatha
}

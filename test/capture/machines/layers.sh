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

check() {
	lists 'sda .*secret.*yes' 'nvme0n1 .*local-0001.*no'
	finds verified /dev/dm-2 csi.example.com naa.5001405abcdef012
	answers 0 '[.disks[].name] == ["sdd", "sde"]' /dev/mapper/mpatha-part1
	answers 0 '[.disks[].name] == ["sdb", "sdc"]' /dev/mapper/pool-wide
	answers 0 '.disks[0].identity.name == "secret" and any(.users[]; .kind == "holder")' /dev/sda2
	check_users
	check_staged
}

# used_by KIND [PID] wants that among the NVMe disk's users.
used_by() {
	answers 0 ".inUse == \"yes\" and any(.users[]; .kind == \"$1\" ${2:+and .pid == $2})" /dev/nvme0n1
}

# hold COMMAND [WRAPPER] runs a shell command, and keeps what it opened or mounted until release.
hold() {
	rm -f /run/held
	${2:-} sh -ec "$1; touch /run/held; exec sleep 900" &
	holder=$!
	await /run/held
}

release() {
	kill "$holder"
	wait "$holder" 2>/dev/null || :
}

check_users() {
	mkfs.ext4 -q /dev/nvme0n1
	hold 'exec 3</dev/nvme0n1'
	used_by open $holder
	release

	hold 'mount -t ext4 /dev/nvme0n1 /mnt' 'unshare -m'
	used_by mount $holder
	release

	hold 'mount -t ext4 /dev/nvme0n1 /mnt; exec 3>/mnt/file; umount -l /mnt'
	used_by filesystem $holder
	release

	udevadm settle
	answers 0 '.inUse == "no"' /dev/nvme0n1
}

# stage DISK mounts the LUKS device where the kubelet would stage the GCE disk of that name.
stage() {
	handle=projects/p/zones/z/disks/$1
	staged=/var/lib/kubelet/plugins/kubernetes.io/csi/pd.csi.storage.gke.io/$(printf %s "$handle" | sha256sum | cut -c 1-64)
	mkdir -p "$staged/globalmount"
	echo "{\"driverName\":\"pd.csi.storage.gke.io\",\"volumeHandle\":\"$handle\"}" >"$staged/vol_data.json"
	mount -t ext4 /dev/mapper/vault "$staged/globalmount"
}

check_staged() {
	mkfs.ext4 -q /dev/mapper/vault
	stage left
	answers 1 '.volumes[0].relation == "different"' /dev/mapper/vault
	umount "$staged/globalmount"

	stage secret
	answers 0 '.volumes[0].relation == "same" and any(.users[]; .kind == "mount")' /dev/sda

	# A suspended map holds every read and write, and whoever makes one.
	udevadm settle
	dmsetup suspend --nolockfs vault
	dd if=/dev/zero of="$staged/globalmount/file" count=1 conv=fsync 2>/dev/null &
	writer=$!
	lists 'sda .*secret.*yes'
	answers 0 '.device == "/dev/sda" and .inUse == "yes"' --driver pd.csi.storage.gke.io --handle "$handle"
	judge 0 "the writer still stalled" grep '^State:.D' /proc/$writer/status
	dmsetup resume vault
	wait $writer
	umount "$staged/globalmount"
}

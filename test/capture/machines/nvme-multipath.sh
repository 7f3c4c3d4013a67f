# The kernel's own NVMe multipath: a disk belongs to its subsystem, and each path is a hidden device.
# The kernel's NVMe target carries the models and serials of AWS and Azure, over TCP.

assemble() {
	start_nvme Y
	nvme_controller 0 "Amazon Elastic Block Store" vol0123456789abcdef0 1
	nvme_controller 1 "MSFT NVMe Accelerator v1.0" SN_00000 1 5
}

check() {
	finds verified /dev/nvme0n1 ebs.csi.aws.com vol-0123456789abcdef0
}

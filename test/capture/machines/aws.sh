# AWS Nitro. The kernel's NVMe target carries Amazon's models and serials, over TCP in place of PCI.
# The links come from udev's rules and those of amazon-ec2-utils.
# Not made: the /dev/xvd* links, which come from a vendor field of Identify Controller.

assemble() {
	start_nvme N
	nvme_controller 0 "Amazon Elastic Block Store" vol0aaaaaaaaaaaaaaa1 1
	nvme_controller 1 "Amazon Elastic Block Store" vol0123456789abcdef0 1
	nvme_controller 2 "Amazon Elastic Block Store" vol01234567 1
	nvme_controller 3 "Amazon EC2 NVMe Instance Storage" AWS1A2B3C4D5E6F7A8B9 1
	partition /dev/nvme0n1 0xa3500001
}

check() {
	ebs=ebs.csi.aws.com
	lists 'nvme1n1.*vol-0123456789abcdef0' 'nvme2n1.*vol-01234567( |$)'
	finds verified /dev/nvme2n1 $ebs aws://us-east-1a/vol-01234567
	finds absent "" $ebs vol-0123456789abcdef1

	ln -sf ../../nvme0n1 /dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_vol0123456789abcdef0
	answers 0 '.device == "/dev/nvme1n1" and .staleLinks[0].target == "/dev/nvme0n1"' \
		--driver $ebs --handle vol-0123456789abcdef0
}

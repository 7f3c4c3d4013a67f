package device

import (
	"regexp"
	"strings"
)

const (
	awsModel        = "Amazon Elastic Block Store"
	awsScratchModel = "Amazon EC2 NVMe Instance Storage"
	awsOldID        = "vol-1a2b3c4d" // the shorter of an ID's two lengths
	awsLinkPrefix   = byID + "nvme-Amazon_Elastic_Block_Store_"
	// awsNodeLocal starts a handle that stands for whichever volume each node has under one device name.
	awsNodeLocal = "local-ebs://"
)

var (
	awsHandle = regexp.MustCompile(`^(?:aws://[^/]*/)?vol-?([0-9a-f]+)$`)
	awsLink   = regexp.MustCompile(`^` + awsLinkPrefix + `vol([0-9a-f]+)(?:-ns-\d+|_\d+)?$`)
	// awsSlot is a name asked of EC2. Xen shows /dev/sdf as xvdf.
	awsSlot = regexp.MustCompile(`^/dev/(?:sd|xvd)([a-z]{1,2})$`)
)

var aws = provider{
	name:    "aws",
	drivers: []string{"ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "aws-ebs", "awselasticblockstore"},
	identify: func(d *Disk) (Identity, bool) {
		if d.Model == awsScratchModel {
			return Identity{Reserved: reservedScratch}, true
		}
		return Identity{Name: awsVolume(d.Serial)}, d.Model == awsModel
	},
	parse: func(v Volume) (*query, error) {
		if strings.HasPrefix(v.Handle, awsNodeLocal) {
			var attached bool
			if v.Handle, attached = v.value("volumeID"); !attached {
				return &query{lacks: "a node-local EBS volume is another disk on each node, and no volumeID was given"}, nil
			}
		}
		id := awsVolume(v.Handle)
		if id == "" {
			return nil, badValue("handle %q is not an EBS volume, "+
				"such as vol-0123456789abcdef0 or aws://ZONE/vol-0123456789abcdef0", v.Handle)
		}
		devicePath, _ := v.value("devicePath")
		return awsQuery(id, devicePath), nil
	},
	link: func(link string) *query {
		if id := awsLink.FindStringSubmatch(link); id != nil {
			return awsQuery("vol-"+id[1], "")
		}
		return nil
	},
}

// awsVolume returns the volume's ID in a handle or a serial, or nothing.
func awsVolume(text string) string {
	if id := awsHandle.FindStringSubmatch(strings.ToLower(text)); id != nil {
		return "vol-" + id[1]
	}
	return ""
}

func awsQuery(want, devicePath string) *query {
	q := &query{want: want, links: []string{awsLinkPrefix + strings.Replace(want, "-", "", 1)}}
	var xenName string
	if slot := awsSlot.FindStringSubmatch(devicePath); slot != nil {
		xenName, q.links = "xvd"+slot[1], append(q.links, devicePath)
	}
	q.judge = func(d *Disk) opinion {
		switch id := awsVolume(d.Serial); {
		case id != "" && id != want && strings.HasPrefix(want, id) && len(id) > len(awsOldID):
			return unsure.because(d, d.fact(factSerial), "says that it is %s, which is only the start of the volume's ID", id)
		case id == want, id != "" && d.Model == awsModel:
			return byName(d, d.fact(factSerial), id, want)
		case d.Model == awsModel:
			return nameless(d)
		case xenName != "" && d.Name == xenName && d.Facts == nil:
			// A Xen disk says nothing of itself, but the hypervisor sets its name. Some kernels
			// shift those names, so a disk in another slot is not thereby another volume.
			return inSlot.because(d, Fact{}, "has the name that was asked of EC2, %s", devicePath)
		}
		return stranger(d)
	}
	return q
}

// Gcenames relays NVMe over TCP inside the guest, and writes a disk's name into each
// Identify Namespace reply, where GCE has it. Neither qemu nor the kernel's target can.
//
//	gcenames LISTEN TARGET NAME...
//
// The first name is that of namespace 1. Namespaces past the last get none.
package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"sync"
)

const (
	headerSize    = 8
	commandPacket = 4
	dataPacket    = 7
	identify      = 6
	vendorOffset  = 384
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: gcenames LISTEN TARGET NAME...")
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for {
		host, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		target, err := net.Dial("tcp", os.Args[2])
		if err != nil {
			log.Fatal(err)
		}
		q := &queue{names: os.Args[3:], asked: map[uint16]string{}}
		go relay(host, target, q.noteCommand)
		go relay(target, host, q.nameReply)
	}
}

// A queue is one connection.
type queue struct {
	names []string

	mu sync.Mutex
	// asked has the name that is owed to each command in flight.
	asked map[uint16]string
}

func (q *queue) noteCommand(packet []byte) {
	if packet[0] != commandPacket {
		return
	}
	command := packet[headerSize:]
	id, namespace := binary.LittleEndian.Uint16(command[2:]), int(binary.LittleEndian.Uint32(command[4:]))
	selector := command[40] // 0 asks for a namespace
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.asked, id)
	if command[0] == identify && selector == 0 && namespace >= 1 && namespace <= len(q.names) {
		q.asked[id] = q.names[namespace-1]
	}
}

func (q *queue) nameReply(packet []byte) {
	if packet[0] != dataPacket {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if name, ok := q.asked[binary.LittleEndian.Uint16(packet[headerSize:])]; ok {
		data := packet[packet[3]:]
		copy(data[vendorOffset:], fmt.Sprintf(`{"device_name":%q}`, name))
	}
}

// relay copies packets until either side closes, and lets edit see each.
func relay(from, to net.Conn, edit func(packet []byte)) {
	defer to.Close()
	for {
		packet := make([]byte, headerSize)
		if _, err := io.ReadFull(from, packet); err != nil {
			return
		}
		packet = append(packet, make([]byte, binary.LittleEndian.Uint32(packet[4:])-headerSize)...)
		if _, err := io.ReadFull(from, packet[headerSize:]); err != nil {
			return
		}
		edit(packet)
		if _, err := to.Write(packet); err != nil {
			return
		}
	}
}

package sandbox

import (
	"context"
	"net"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

const (
	dnsPort       = 53
	dnsTTL        = 3600
	lookupTimeout = 5 * time.Second
)

// answerQuery reads one DNS query, sent to whatever IPv4 address, and answers it from that address.
func (s *seal) answerQuery(fd int) {
	packet := make([]byte, 1500)
	control := make([]byte, unix.CmsgSpace(unix.SizeofInet4Pktinfo))
	n, controlLength, _, client, err := unix.Recvmsg(fd, packet, control, 0)
	if err != nil {
		return
	}
	var query dnsmessage.Message
	if err := query.Unpack(packet[:n]); err != nil || query.Response || len(query.Questions) != 1 {
		return
	}
	response := dnsmessage.Message{
		Header: dnsmessage.Header{
			ID: query.ID, Response: true, RecursionDesired: query.RecursionDesired, RecursionAvailable: true,
		},
		Questions: query.Questions,
	}
	question := query.Questions[0]
	for _, record := range s.records(canonicalHost(question.Name.String()), question.Type) {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: dnsTTL}
		response.Answers = append(response.Answers, dnsmessage.Resource{Header: header, Body: record})
	}
	if answer, err := response.Pack(); err == nil {
		// The query's packet info, sent back, sets the source address. A client that hears nothing asks again.
		_ = unix.Sendmsg(fd, answer, control[:controlLength], client, 0)
	}
}

// records answers a question. Addresses are made up. The records that drivers use to find their servers
// (mongodb+srv) are looked up for real where a raw connection would be let through; all else is empty.
func (s *seal) records(name string, kind dnsmessage.Type) (records []dnsmessage.ResourceBody) {
	if kind == dnsmessage.TypeA {
		return append(records, &dnsmessage.AResource{A: s.names.address(name).As4()})
	}
	if kind != dnsmessage.TypeSRV && kind != dnsmessage.TypeTXT {
		return nil
	}
	to, allowed := s.router.allowed(destination{host: name, port: dnsPort})
	if !allowed && !s.router.spec.Open {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.router.ctx, lookupTimeout)
	defer cancel()
	if kind == dnsmessage.TypeSRV {
		records = lookUpServices(ctx, name)
	} else {
		records = lookUpTexts(ctx, name)
	}
	if allowed || len(records) > 0 {
		s.router.report(to, true, whyLookup)
	}
	return records
}

func lookUpServices(ctx context.Context, name string) (records []dnsmessage.ResourceBody) {
	_, services, _ := net.DefaultResolver.LookupSRV(ctx, "", "", name+".") // a failure is an empty answer
	for _, service := range services {
		if target, err := dnsmessage.NewName(service.Target); err == nil {
			records = append(records, &dnsmessage.SRVResource{
				Priority: service.Priority, Weight: service.Weight, Port: service.Port, Target: target,
			})
		}
	}
	return records
}

func lookUpTexts(ctx context.Context, name string) (records []dnsmessage.ResourceBody) {
	const longestString = 255
	texts, _ := net.DefaultResolver.LookupTXT(ctx, name+".") // a failure is an empty answer
	for _, text := range texts {
		record := new(dnsmessage.TXTResource)
		for ; len(text) > longestString; text = text[longestString:] {
			record.TXT = append(record.TXT, text[:longestString])
		}
		record.TXT = append(record.TXT, text)
		records = append(records, record)
	}
	return records
}

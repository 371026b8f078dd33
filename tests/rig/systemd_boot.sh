#!/bin/bash
# Becomes systemd, as process 1 of fresh namespaces. $1 is a folder to show, read-only, at /srv/given.
# Every disk of the host is read-only in here, and what an installer writes lands in memory.
set -euo pipefail
(($$ == 1)) || { echo "only tests/rig/systemd.py may run this" >&2; exit 1; }

in_memory() { mount -t tmpfs -o "mode=$1" memory "$2"; }

ip link set lo up
in_memory 755 /srv
mkdir /srv/{given,empty,etc-changes,etc-work}
mount --bind -o ro "$1" /srv/given
findmnt --real --noheadings --list --output TARGET | while read -r disk; do
    mount -o remount,bind,ro "$disk"
done
mount -t overlay -o lowerdir=/etc,upperdir=/srv/etc-changes,workdir=/srv/etc-work etc /etc
rm -rf /etc/radard /etc/credstore
for folder in /run /opt /usr/local/bin /var/lib /var/log /etc/systemd/system /dev; do in_memory 755 $folder; done
for folder in /tmp /var/tmp; do in_memory 1777 $folder; done
mkdir /var/lib/dpkg
cp /srv/given/dpkg-status /var/lib/dpkg/status

mkdir /dev/pts /dev/shm
while read -r name major minor; do mknod -m 666 "/dev/$name" c "$major" "$minor"; done <<END
null 1 3
zero 1 5
full 1 7
random 1 8
urandom 1 9
tty 5 0
END
mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
ln -s pts/ptmx /dev/ptmx
ln -s /proc/self/fd /dev/fd
mount --bind -o ro /proc/sys /proc/sys
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --make-rshared /

# These are the only units that it can see, so none of the host's boot jobs run.
cd /etc/systemd/system
for target in sysinit basic shutdown; do printf '[Unit]\nDefaultDependencies=no\n' >$target.target; done
printf '[Unit]\nDefaultDependencies=no\nWants=systemd-journald.service\n' >multi-user.target
cat >systemd-journald.socket <<END
[Unit]
DefaultDependencies=no
[Socket]
ListenStream=/run/systemd/journal/stdout
ListenDatagram=/run/systemd/journal/socket
PassCredentials=yes
END
# With no netlink and no /dev/kmsg, the journal hears nothing of the host's kernel.
cat >systemd-journald.service <<END
[Unit]
DefaultDependencies=no
Requires=systemd-journald.socket
[Service]
Type=notify
ExecStart=/lib/systemd/systemd-journald
RestrictAddressFamilies=AF_UNIX
CapabilityBoundingSet=CAP_DAC_OVERRIDE CAP_SYS_PTRACE CAP_CHOWN CAP_FOWNER CAP_SETUID CAP_SETGID
StandardOutput=null
END
cd /
exec env -i container=radard-test SYSTEMD_UNIT_PATH=/etc/systemd/system:/run/systemd/transient \
    SYSTEMD_GENERATOR_PATH=/srv/empty SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/srv/empty \
    /lib/systemd/systemd --system --unit=multi-user.target --log-target=journal

/* Vectors of strings, addresses, and the lines of such files as /etc/passwd. */
#include "compare.h"

#include <argz.h>
#include <envz.h>
#include <grp.h>
#include <gshadow.h>
#include <mntent.h>
#include <netinet/ether.h>
#include <pwd.h>
#include <resolv.h>
#include <shadow.h>

DECLARE(argz_create_sep); DECLARE(argz_create); DECLARE(argz_add); DECLARE(argz_add_sep); DECLARE(argz_insert); DECLARE(argz_delete);
DECLARE(argz_count); DECLARE(argz_extract); DECLARE(argz_stringify); DECLARE(envz_add); DECLARE(envz_get); DECLARE(envz_entry);
DECLARE(envz_remove); DECLARE(envz_merge); DECLARE(envz_strip); DECLARE(ether_aton); DECLARE(ether_ntoa_r); DECLARE(dn_expand);
DECLARE(dn_skipname); DECLARE(in6addr_loopback); DECLARE(fmemopen); DECLARE(fclose); DECLARE(fgetpwent); DECLARE(fgetgrent);
DECLARE(fgetspent); DECLARE(fgetsgent); DECLARE(putpwent); DECLARE(putgrent); DECLARE(putspent); DECLARE(putsgent); DECLARE(sgetspent);
DECLARE(getmntent); DECLARE(addmntent); DECLARE(hasmntopt); DECLARE(fgetgrent_r);

void compare_vectors(void)
{
    const char *start = text_of("ab=::", 8);
    char *real, *fake, *entries[128];
    size_t real_size, fake_size;

#define ON(name, ...) (name(&real, &real_size, ##__VA_ARGS__), fake_##name(&fake, &fake_size, ##__VA_ARGS__))
    BOTH(argz_create_sep(start, ':', &real, &real_size), fake_argz_create_sep(start, ':', &fake, &fake_size));
    for (int step = 0; step < 20; step++) {
        const char *text = text_of("ab=:", 4), *name = ONE_OF("a", "b", "ab", "a=1");
        const size_t place = real_size > 0 ? below((unsigned)real_size) : 0;
        const int choice = (int)below(9);

        note("%d '%s' %s %zu: ", choice, text, name, place);
        switch (choice) {
        case 0: ON(argz_add, text); break;
        case 1: ON(argz_add_sep, text, ':'); break;
        case 2: BOTH(argz_insert(&real, &real_size, real + place, text), fake_argz_insert(&fake, &fake_size, fake + place, text)); break;
        case 3: ON(envz_add, name, *text != '\0' ? text : NULL); break;
        case 4: ON(envz_remove, name); break;
        case 5: case 6: ON(envz_merge, "a=7\0b", sizeof "a=7\0b", choice == 5); break;
        case 7: ON(envz_strip); break;
        default:
            fake_argz_extract(fake, fake_size, entries);
            BOTH(argz_create(entries, &real, &real_size), fake_argz_create(entries, &fake, &fake_size));
        }
        SAME(real_size, fake_size);
        SAME(!real, !fake);
        SAME_BYTES(real, fake, real_size);
        SAME(argz_count(real, real_size), fake_argz_count(fake, fake_size));
        SAME_TEXT(envz_get(real, real_size, name), fake_envz_get(fake, fake_size, name));
        SAME_TEXT(envz_entry(real, real_size, name), fake_envz_entry(fake, fake_size, name));
    }
    argz_stringify(real, real_size, ','), fake_argz_stringify(fake, fake_size, ',');
    SAME_BYTES(real, fake, real_size);
}

void compare_addresses(void)
{
    SAME_BYTES(&in6addr_loopback, &fake_in6addr_loopback, sizeof in6addr_loopback);
    for (int round = 0; round < 20; round++) {
        const char *text = ONE_OF("1:2:3:4:5:6", "aa:0b:CC:d:e:ff", "aa:bb:cc:dd:ee:ff and more", "1:2:3", "1:2:3:4:5:g");
        const struct ether_addr *real = ether_aton(text), *fake = fake_ether_aton(text);
        char real_text[32] = "", fake_text[32] = "";
        unsigned char message[16];
        const unsigned char *name = message + below(8), *end = message + sizeof message - below(4);
        const int room = 1 + (int)below(sizeof real_text);

        if (SAME(!real, !fake), real != NULL)
            SAME_TEXT(ether_ntoa_r(real, real_text), fake_ether_ntoa_r(fake, fake_text));
        for (size_t at = 0; at < sizeof message; at++)
            message[at] = (unsigned char)"\0\0\1\1\2\3a.\xC0"[below(9)];
        CALL(dn_skipname, name, end);
        if (BOTH(dn_expand(message, end, name, real_text, room), fake_dn_expand(message, end, name, fake_text, room)) >= 0)
            SAME_TEXT(real_text, fake_text);
    }
}

/* Each side writes out what it has read. */
#define COPY(type, get, put) \
    for (type *real, *fake; SAME(!(real = get(real_in)), !(fake = fake_##get(fake_in))), real != NULL;) \
        BOTH(put(real, real_out), fake_##put(fake, fake_out))

void compare_records(void)
{
    char text[512] = "\n", real_text[1024] = "", fake_text[1024] = "";
    FILE *real_out = fmemopen(real_text, sizeof real_text, "w"), *fake_out = fake_fmemopen(fake_text, sizeof fake_text, "w"), *real_in, *fake_in;
    const unsigned kind = below(5);

    for (unsigned line = below(6); line > 0; line--) {
        strcat(text, ONE_OF("root:x:0:0:Root:/root:/bin/sh", "a:b:1:2:3:4:5:6:", "wheel:*:10:a,b", "g::a:b,c", "# note", "", "+", "bad", "a:b:c",
                            "/dev/a / ext4 rw,noatime,size=3 0 1", "a\\040b /c d ro", "none"));
        strcat(text, line > 1 || below(2) ? "\n" : "");
    }
    note("%u '%s': ", kind, text);
    real_in = fmemopen(text, strlen(text), "r"), fake_in = fake_fmemopen(text, strlen(text), "r");
    if (kind == 0)
        COPY(struct passwd, fgetpwent, putpwent);
    if (kind == 1) {
        struct group group, *found;
        char room[64] __attribute__((aligned(8)));
        const size_t size = 32 + below(sizeof room - 32);

        BOTH(fgetgrent_r(real_in, &group, room, size, &found), fake_fgetgrent_r(fake_in, &group, room, size, &found));
        COPY(struct group, fgetgrent, putgrent);
    }
    if (kind == 2)
        COPY(struct spwd, fgetspent, putspent);
    if (kind == 3)
        COPY(struct sgrp, fgetsgent, putsgent);
    for (struct mntent *real, *fake; kind == 4 && (SAME(!(real = getmntent(real_in)), !(fake = fake_getmntent(fake_in))), real != NULL);) {
        const char *option = ONE_OF("rw", "ro", "atime", "size", "no");

        SAME_TEXT(hasmntopt(real, option), fake_hasmntopt(fake, option));
        BOTH(addmntent(real_out, real), fake_addmntent(fake_out, fake));
    }
    SAME(!sgetspent(text + 1), !fake_sgetspent(text + 1));
    fclose(real_out), fake_fclose(fake_out);
    SAME_TEXT(real_text, fake_text);
}

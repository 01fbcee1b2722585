/* The synthetic models that `calibrate` measures: a few layers at real widths, chosen so that
 * each term of the speed formula stands out in some of them. They are data: configs/probes.csv. */
#pragma once

#include "fitter/calibrate/schedule.h"
#include "harness/campaign/protocol.h"
#include "harness/synth/synth.h"

/* How a probe is placed on a machine with a card. */
#define SETUP_LAYERS "layers"   /* some layers on the host */
#define SETUP_EXPERTS "experts" /* some layers' experts on the host */
#define SETUP_SPLIT "split"     /* over all cards of its kind */

/* What one fresh start measures. Probes of one model and quantisation share a file. */
typedef struct {
    const char *model, *preset, *quant;
    double vocab, experts; /* NAN keeps the preset's */
    double size;           /* the bytes that a token reads, in units; NAN for the whole preset */
    double layers;         /* instead of size; NAN if that decides */
    const char *prompts;   /* their rising lengths, separated by spaces; or NULL */
    double generated;      /* NAN for none */
    double depth;          /* of the generation; a probe with one has no prompts */
    const char *rank;
    const char *setup; /* one of the above; NULL for the whole model on the device */
    double drafts;     /* a head's tokens a step, on the server; 0 is a plain run there. Else NAN */
} Probe;

/* What fits the probes to a device. */
typedef struct {
    double unit_bytes; /* well above the last-level cache, and enough to keep a GPU busy */
    double room_bytes; /* of memory and disk, for one probe */
    double kept_bytes; /* for those that stay on the disk between their starts */
    double generation_pace, prefill_pace; /* times the listed tokens */
} ProbeScale;

/* An array of Probe: the pilot, the anchor, and then the most telling first. Texts go into
 * strings. */
GArray *probes_load(GStringChunk *strings, GError **error);

/* A preset with all its layers, in the commonest quantisation. */
Probe probe_whole(const char *preset);
Rank probe_rank(const Probe *probe);

/* The probe with the fewest layers that reach its size, or the most that fit the room. Even its
 * least may be too large for that. */
Synth *probe_plan(const Probe *probe, ProbeScale scale, GError **error);
/* An array of Track: the prefills, and then the generation. */
GArray *probe_tracks(const Probe *probe, ProbeScale scale);

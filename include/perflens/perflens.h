/* perflens: decode, read, write and capture Linux perf events. See base.h for the conventions. */
#ifndef PERFLENS_PERFLENS_H
#define PERFLENS_PERFLENS_H

#include "attr.h"
#include "base.h"
#include "binary.h"
#include "codec.h"
#include "counter.h"
#include "event.h"
#include "export.h"
#include "extract.h"
#include "feature.h"
#include "file.h"
#include "kernel.h"
#include "monitor.h"
#include "process.h"
#include "profile.h"
#include "record.h"
#include "rewrite.h"
#include "ring.h"
#include "sample.h"
#include "script.h"
#include "select.h"
#include "simulator.h"
#include "stack.h"
#include "stream.h"
#include "summary.h"
#include "target.h"
#include "tracepoint.h"
#include "writer.h"

#endif

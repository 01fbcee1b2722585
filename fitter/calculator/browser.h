/* What the calculator and configs/site/calculator.js call of each other. */
#pragma once

#include "harness/scenario/value.h"

#ifdef __wasm__
#define IMPORTED(name) __attribute__((import_module("page"), import_name(#name))) name
#define EXPORTED(name) __attribute__((export_name(#name))) name
#else
#define IMPORTED(name) name
#define EXPORTED(name) name
#endif

/* The form's value; NAN if it is empty. A model and a quantisation are indices. */
double IMPORTED(form_number)(const char *key);
/* NULL if it is empty. It lasts for ever. */
const char *IMPORTED(form_text)(const char *key);

/* These build the reply, an object. A key is a literal, and NULL inside a list. */
void IMPORTED(reply_object)(const char *key);
void IMPORTED(reply_list)(const char *key);
void IMPORTED(reply_end)(void);
void IMPORTED(reply_number)(const char *key, double number);
void IMPORTED(reply_text)(const char *key, const char *text);

void EXPORTED(calculator_open)(const char *bundle_bytes);
/* Reads the device's name, and gives its "parts" and "notes", or a "refusal". */
void EXPORTED(calculator_device)(void);
/* As predict with a model and a device, with a device alone, and with a model alone; and as memory.
 * Each replies, or gives a "refusal". */
void EXPORTED(calculator_answer)(void);
void EXPORTED(calculator_models)(void);
void EXPORTED(calculator_devices)(void);
void EXPORTED(calculator_plan)(void);

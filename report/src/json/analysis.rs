//! The analysis as JSON, for programs that want answers. Reading a profile ignores it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::{
    Timing,
    analysis::{Analysis, DeviceSummary, Kernel, KeyTable, Portion, RateRow, SectionRow},
    render::measure_name,
};

fn ns(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn list<T>(items: impl IntoIterator<Item = T>, entry: impl Fn(T) -> Value) -> Value {
    items.into_iter().map(entry).collect()
}

/// The fields of both objects.
fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(fields), Value::Object(more)) = (&mut object, more) {
        fields.extend(more);
    }
    object
}

fn portion(portion: Portion) -> Value {
    json!({ "time_ns": ns(portion.time), "share": portion.share })
}

fn latency(timing: &Timing) -> Value {
    json!({
        "mean_ns": ns(timing.mean),
        "min_ns": ns(timing.min),
        "max_ns": ns(timing.max),
        "p50_ns": ns(timing.percentile(50.0)),
        "p95_ns": ns(timing.percentile(95.0)),
        "p99_ns": ns(timing.percentile(99.0)),
    })
}

/// Amounts that most sections lack are left out while zero.
fn timing(timing: &Timing) -> Value {
    let sums = json!({
        "calls": timing.calls,
        "total_ns": ns(timing.total),
        "self_ns": ns(timing.self_time),
    });
    let amounts = [
        ("waiting_ns", ns(timing.waiting)),
        ("cancelled", timing.cancelled),
        ("open_calls", timing.open_calls),
        ("open_ns", ns(timing.open_time)),
        ("items", timing.work.items),
        ("allocations", timing.allocations),
        ("allocated_bytes", timing.allocated_bytes),
        ("estimated_calls", timing.estimated_calls),
        ("margin_ns", ns(timing.margin)),
    ];
    let amounts = amounts.into_iter().filter(|&(_, amount)| amount > 0).collect();
    // A `Value` holds no integer past `u64`. The records keep those exactly.
    let wide = |amount: u128| u64::try_from(amount).map_or(json!(amount as f64), Value::from);
    let work = [("flops", timing.work.flops), ("bytes", timing.work.bytes)].into_iter();
    let work = work.filter(|&(_, amount)| amount > 0).map(|(name, amount)| (name, wide(amount)));
    joined(joined(joined(sums, latency(timing)), amounts), work.collect())
}

pub(super) fn section(row: &SectionRow) -> Value {
    let others = [("external", &row.stats.external), ("device", &row.stats.device)];
    let others = others.into_iter().filter(|(_, of)| !of.is_empty());
    joined(timing(&row.stats.guard), others.map(|(name, of)| (name, timing(of))).collect())
}

pub(super) fn steps(analysis: &Analysis) -> Value {
    let Some(steps) = &analysis.steps else { return json!({}) };
    let phases = list(&steps.phases, |phase| {
        json!({
            "name": phase.name,
            "section": phase.section,
            "measure": measure_name(phase.measure),
            "total_ns": ns(phase.timing.total),
            "per_step_ns": ns(phase.per_step),
            "share": phase.share,
        })
    });
    let figures = json!({
        "per_second": steps.per_second,
        "coverage": steps.coverage,
        "other_per_step_ns": ns(steps.other_per_step),
        "phases": phases,
    });
    joined(figures, latency(&steps.timing))
}

pub(super) fn report(analysis: &Analysis) -> Value {
    let summary = &analysis.summary;
    let verdict = json!({ "verdict": summary.verdict.to_string() });
    json!({
        "findings": list(&analysis.findings, |finding| json!({
            "kind": finding.kind.name(),
            "severity": finding.severity.name(),
            "section": finding.section,
            "message": finding.message,
            "evidence": finding.evidence,
        })),
        "notes": analysis.notes,
        "bottleneck": analysis.bottleneck().and_then(|category| category.name),
        "measured": portion(summary.measured),
        "unaccounted": joined(portion(summary.unaccounted), verdict),
        "overhead": portion(summary.overhead),
        "efficiency": summary.efficiency.map(|(efficiency, _)| efficiency),
        "grade": summary.efficiency.map(|(_, grade)| grade.to_string()),
        "hotspots": list(&analysis.hotspots, |hotspot| json!({
            "name": hotspot.name,
            "section": hotspot.section,
            "measure": measure_name(hotspot.measure),
            "time_ns": ns(hotspot.timing.exclusive),
            "share": hotspot.share,
            "per_step_ns": hotspot.per_step.map(ns),
        })),
        "categories": list(&analysis.categories, |category| json!({
            "name": category.name,
            "measure": measure_name(category.measure),
            "time_ns": ns(category.time),
            "share": category.share,
        })),
        "rates": list(&analysis.rates, rates),
        "keys": list(analysis.key_tables(), keys),
        "threads": list(&analysis.threads, |row| json!({
            "name": row.thread.name,
            "calls": row.calls,
            "time_ns": ns(row.time),
            "share_of_wall": row.share_of_wall,
        })),
        "devices": list(&analysis.devices, device),
        "host_phases": list(&analysis.host_phases, |phase| json!({
            "name": phase.name,
            "time_ns": ns(phase.time),
            "wait_ns": ns(phase.wait),
            "submit_ns": ns(phase.submit),
        })),
        "straggler": analysis.profile.straggler().map(|straggler| &straggler.process.name),
    })
}

fn rates(row: &RateRow) -> Value {
    json!({
        "name": row.name,
        "section": row.section,
        "measure": measure_name(row.measure),
        "flops_per_second": row.rates.flops_per_second,
        "bytes_per_second": row.rates.bytes_per_second,
        "items_per_second": row.rates.items_per_second,
        "overall_items_per_second": row.overall_items_per_second,
        "intensity": row.rates.intensity,
        "efficiency": row.roofline.map(|roofline| roofline.efficiency),
        "grade": row.roofline.map(|roofline| roofline.grade.to_string()),
        "bound": row.roofline.and_then(|roofline| roofline.bound).map(|bound| bound.to_string()),
    })
}

fn keys(table: &KeyTable) -> Value {
    json!({
        "name": table.name,
        "section": table.section,
        "measure": measure_name(table.measure),
        "mean_ns": ns(table.mean),
        "spread": table.spread,
        "rows": list(&table.rows, |row| json!({
            "key": row.key,
            "calls": row.timing.calls,
            "total_ns": ns(row.timing.total),
            "is_hot": row.is_hot(),
        })),
    })
}

fn device(device: &DeviceSummary) -> Value {
    let kernel = |kernel: &Kernel| {
        json!({
            "name": kernel.name,
            "calls": kernel.timing.calls,
            "total_ns": ns(kernel.timing.total),
            "share": kernel.share,
            "flops_per_second": kernel.timing.rates().flops_per_second,
            "bytes_per_second": kernel.timing.rates().bytes_per_second,
        })
    };
    json!({
        "name": device.name,
        "span_ns": ns(device.span),
        "utilization": device.utilization,
        "share_of_wall": device.share_of_wall,
        "busy_per_step_ns": device.busy_per_step.map(ns),
        "phases": list(&device.phases, |phase| json!({
            "name": phase.name,
            "total_ns": ns(phase.timing.total),
            "idle_ns": ns(phase.timing.idle),
            "kernels": list(&phase.kernels, kernel),
        })),
        "families": list(&device.families, kernel),
        "shapes": list(&device.shapes, kernel),
    })
}
